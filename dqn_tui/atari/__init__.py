"""Game names, reference scores, and the emulator under one protocol."""
