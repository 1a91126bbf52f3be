"""Skipping the slow tail of the iteration.

Close to a solution, each step is nearly a fixed blend of the two before it, so all the steps still to come can be
summed at once. That is done only where the blend shrinks them and the sum is short: the jump then lands where the
iteration itself was going, and never on a saddle that it would have left.
"""

import numpy as np

from smsma_viz.core.compiled import compiled

N_POINTS = 4
MISFIT = 0.05  # of the last step, left unexplained by the blend
SLOWEST = 0.98
PARALLEL = 1e-5  # the squared sine of the angle between two steps
LONGEST_JUMP = 0.0003  # of the score's length; from further off, a jump can land on a neighbouring solution


@compiled(fastmath=True)
def jump(points: np.ndarray) -> bool:
    """Move the last of `N_POINTS` successive scores (rows) to their limit, if that is safe."""
    aa = ab = bb = ac = bc = cc = size = 0.0
    for i in range(points.shape[1]):
        a, b, c = points[1, i] - points[0, i], points[2, i] - points[1, i], points[3, i] - points[2, i]
        aa, ab, bb, ac, bc, cc = aa + a * a, ab + a * b, bb + b * b, ac + a * c, bc + b * c, cc + c * c
        size += points[3, i] ** 2
    if cc == 0 or bb == 0:
        return False
    # c = p b + q a, by least squares; where a and b are parallel, one rate says it all.
    determinant = aa * bb - ab * ab
    p, q = bc / bb, 0.0
    if determinant > PARALLEL * aa * bb:
        p, q = (aa * bc - ab * ac) / determinant, (bb * ac - ab * bc) / determinant
    discriminant = p * p + 4 * q
    rate = (abs(p) + np.sqrt(discriminant)) / 2 if discriminant >= 0 else np.sqrt(-q)
    if rate > SLOWEST or cc - p * bc - q * ac > MISFIT**2 * cc:
        return False
    of_c, of_b = (p + q) / (1 - p - q), q / (1 - p - q)
    if of_c**2 * cc + 2 * of_c * of_b * bc + of_b**2 * bb > LONGEST_JUMP**2 * size:
        return False
    for i in range(points.shape[1]):
        points[3, i] += of_c * (points[3, i] - points[2, i]) + of_b * (points[2, i] - points[1, i])
    return True
