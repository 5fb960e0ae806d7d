"""From a manifest to features and inspections, case by case."""
