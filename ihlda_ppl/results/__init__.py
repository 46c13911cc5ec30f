"""A run as plain data: its tables, its trace and its pooled tree."""
