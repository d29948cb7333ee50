"""One scattering loss and gradient on 2048 x 2048, whose peak memory compare.py measures."""

import bktensor as bk
from bktensor import workloads

backend = bk.backend(precision="float32")
image = backend.bk_random_normal((2048, 2048))
target = workloads.scattering(backend, image[:, ::-1] * 2)
loss = bk.compile(bk.value_and_grad(lambda x: workloads.scattering_loss(backend, x, target)))
print(float(loss(image)[0]))
