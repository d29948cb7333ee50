import bktensor.foscat

bktensor.foscat.install()

import numpy as np
from foscat import Synthesis, scat_cov

random = np.random.default_rng(0)
sky = np.exp(random.normal(size=12 * 8**2))  # A HEALPix map of nside 8, in nested order.
operator = scat_cov.funct(all_type="float64")
target = operator.eval(sky)

loss = Synthesis.Loss(lambda u, op, args: op.reduce_distance(op.eval(u), args[0]), operator, target)
synthesis = Synthesis.Synthesis([loss])
new_sky = synthesis.run(random.normal(size=sky.size), NUM_EPOCHS=10)
first, *_, last = synthesis.get_history()
print(f"The loss fell from {first:.3g} to {last:.3g}")
