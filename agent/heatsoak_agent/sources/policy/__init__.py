"""What a device publishes, in plain text, about how it throttles. Nothing obfuscated is decoded."""
