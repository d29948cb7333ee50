import bktensor as bk
from bktensor import workloads

backend = bk.backend()
clean = workloads.made_phase_history(backend)

# An antenna that strays by a centimetre turns its echoes by radians, and blurs the image.
error = 6 * bk.linspace(-1, 1, len(clean.samples))[:, None] ** 2
blurred = workloads.PhaseHistory(
    backend,
    clean.samples * bk.exp(1j * error),
    clean.frequencies,
    clean.positions,
    clean.reference_ranges,
)
found = workloads.form_image(backend, blurred, size=96, spacing=0.3, autofocus=True)
print(f"The entropy falls from {found.initial_entropy:.2f} to {found.entropy:.2f}")
