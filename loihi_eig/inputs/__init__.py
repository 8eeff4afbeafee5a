"""From the arrays that a user passes to the samples that a network takes."""
