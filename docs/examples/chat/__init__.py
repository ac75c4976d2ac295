"""The full panel. Only the `qt` and `tk` packages know a toolkit, and they only draw."""
