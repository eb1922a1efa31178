"""The parts of the StrokeOutcome panel."""
