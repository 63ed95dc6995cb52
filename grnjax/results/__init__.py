"""What an inference leaves behind: draws, edges, diagnostics, storage and simulation."""
