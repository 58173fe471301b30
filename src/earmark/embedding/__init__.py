"""From speech to a vector: networks with their front ends, and GMM supervectors."""
