"""What users bring: sheets, feature tables, images and masks."""
