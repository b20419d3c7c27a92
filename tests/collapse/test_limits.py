"""Large models, in a process of their own under a cap on memory."""

import subprocess
import sys

import pytest

MANY_NORMALS = """
import resource
import numpy as np, pymc as pm, pytensor.tensor as pt, wordurn as wu

resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
rng = np.random.default_rng(0)
with pm.Model() as model:
    phi = pt.special.softmax(pm.Normal("eta", shape=(10, 2270)), axis=-1)
    theta = pm.Dirichlet("theta", np.ones(10), shape=(100, 10))
    z = pm.Categorical("z", theta[rng.integers(100, size=5000)])
    pm.Categorical("w", phi[z], observed=rng.integers(2270, size=5000))
result = wu.collapse(model).sample(draws=2, tune=2, chains=1, progressbar=False)
print(result.posterior["eta"].shape)

with pm.Model() as parameters:
    pm.Categorical("w", logit_p=pm.Normal("eta", shape=(10**5, 10**6))[0], observed=0)
with pm.Model() as rates:
    pm.Poisson("n", pm.Gamma("rate", 1, 1, shape=(10**5, 10**6))[0, 0], observed=0)
for large, draws in (parameters, 1), (rates, 1), (model, 10**8):
    try:
        wu.collapse(large).sample(draws=draws)
    except wu.InputError as error:
        print(error)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps and reads memory as Linux does")
def test_large_models_run_or_are_refused_within_a_gigabyte():
    done = subprocess.run([sys.executable, "-c", MANY_NORMALS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    shape, *refusals, kilobytes = done.stdout.splitlines()
    assert ["GB of memory" in refusal for refusal in refusals] == [True] * 3
    assert shape == "(1, 2, 10, 2270)"
    assert int(kilobytes) < 1e6
