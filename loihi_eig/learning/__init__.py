"""The host's part: encode the stream, set the rates, and read the weights back."""
