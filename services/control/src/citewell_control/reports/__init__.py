"""Reports for administrators that combine the data of several services."""
