"""The declared types of stored documents and of JSON replies. `/openapi.json` is made from them."""
