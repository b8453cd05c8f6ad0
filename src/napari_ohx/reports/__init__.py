"""Pages and tables for a cohort."""
