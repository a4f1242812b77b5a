"""What the results show, as claims. Each metric's claims are one family of tests."""
