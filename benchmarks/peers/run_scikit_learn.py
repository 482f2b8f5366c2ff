# /// script
# requires-python = ">=3.15"
# dependencies = ["numpy", "scikit-learn>=1.10"]
# ///
"""Regressions and kernels by scikit-learn."""

import numpy as np
from protocol import serve_task
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.preprocessing import PolynomialFeatures


def make_gaussian_process(length_scale):
    kernel = ConstantKernel() * RBF(length_scale) + WhiteKernel(0.1)
    return GaussianProcessRegressor(kernel, normalize_y=True)


def predict_held_out(x, y, training_masks):
    """Return, by model name, the predictions for each fold's held-out rows, concatenated."""
    quadratic_features = PolynomialFeatures(2).fit_transform(x - 0.5)
    unit_lengths = np.ones(x.shape[1])
    models = {
        "quadratic regression": (LinearRegression(), quadratic_features),
        "quadratic ridge regression": (RidgeCV(np.logspace(-3, 3, 25)), quadratic_features),
        "scikit-learn's process, one length": (make_gaussian_process(1.0), x),
        "scikit-learn's process, a length per drug": (make_gaussian_process(unit_lengths), x),
    }
    return {
        name: np.concatenate(
            [model.fit(features[mask], y[mask]).predict(features[~mask]) for mask in training_masks]
        )
        for name, (model, features) in models.items()
    }


def evaluate_kernels(distances):
    """Return the correlations at `distances`, by synkit's name for each kernel."""
    kernels = {"gaussian": RBF(0.5**0.5), "matern32": Matern(nu=1.5), "matern52": Matern(nu=2.5)}
    return {name: kernel([[0]], distances[:, None])[0] for name, kernel in kernels.items()}


if __name__ == "__main__":
    serve_task(predict_held_out, evaluate_kernels)
