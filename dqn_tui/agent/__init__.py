"""The network, the replay and the learner. Tensors in, tensors out."""
