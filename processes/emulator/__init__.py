"""The compiled emulator, which equals Lava bit for bit."""
