"""What users can ask of the host, once each: commands and routes both parse, call one of these and show the result."""
