"""Pure JAX building blocks: dynamics, splines, prior densities and the ODE solve."""
