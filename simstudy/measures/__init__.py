"""Performance measures as numbers. Nothing here formats or draws them."""
