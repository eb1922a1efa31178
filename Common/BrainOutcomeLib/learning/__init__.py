"""What every module that learns from a cohort shares: its logic, its model and cohort widgets, and its panel."""
