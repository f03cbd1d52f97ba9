"""What converted code calls. Each helper acts as Python does on plain values."""
