import bktensor as bk
from bktensor import workloads

backend = bk.backend(precision="float64")  # BK_BACKEND chooses it.

scene = workloads.radar_scene(backend)
frame = bk.compile(lambda time: workloads.radar_field(backend, scene, time))
print(f"field: {frame(3.21)[3, 177]:.9f}")

posterior = workloads.GlmmPosterior(backend, workloads.glmm_generated_data(backend, groups=32))
samples = bk.mcmc.sample_nuts(posterior.log_density, posterior.origin(), keep=posterior.parameters)
print(f"slope: {bk.mean(samples.draws[..., 1]):.1f}")
