"""Takes Streamline captures on a phone, with the user's own gatord."""
