"""Settings, presets and parts by name, and how they are read. Nothing here imports torch."""
