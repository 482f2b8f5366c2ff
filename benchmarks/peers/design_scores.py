"""Design criteria in plain NumPy, so that synkit and pyoptex can run the same scoring code.

`designs` is shaped (..., runs, drugs), with coordinates from 0 to 1. `terms` lists the drug indices
of each column of Z, and `prior` holds each term's prior variance τ.
"""

import numpy as np


def build_model_matrix(designs, terms):
    """Return Z, whose columns are the products Π (xᵢ − ½) over each term's drugs."""
    centered = designs - 0.5
    return np.stack([centered[..., list(term)].prod(axis=-1) for term in terms], axis=-1)


def score_entropy(designs, terms, prior, phi, nugget):
    """Return log det (Z diag(τ) Zᵀ + R + nugget × I), where R = exp(−Σ φᵢ (xᵢ − xᵢ′)²)."""
    z, scaled = build_model_matrix(designs, terms), designs * np.sqrt(phi)
    squared_norms = (scaled**2).sum(axis=-1, keepdims=True)
    correlation = np.exp(2 * scaled @ scaled.mT - squared_norms - squared_norms.mT)
    covariance = (z * prior) @ z.mT + correlation + nugget * np.eye(designs.shape[-2])
    return 2 * np.log(np.linalg.diagonal(np.linalg.cholesky(covariance))).sum(axis=-1)


def score_a_optimality(designs, terms, prior):
    """Return −log tr (ZᵀZ + diag(1/τ))⁻¹."""
    z = build_model_matrix(designs, terms)
    return -np.log(np.linalg.trace(np.linalg.inv(z.mT @ z + np.diag(1 / prior))))
