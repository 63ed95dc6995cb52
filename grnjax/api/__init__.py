"""The public entry points: `infer`, `load` and `Fit`."""
