import json
import os
import shutil

import pytest
from engines import DELIVERIES, PROGRAM, ROOT, lab, local_model, run, wait_for

CHART = ROOT / "deploy/helm/arcwright"
KEYS = {"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret"}
S3 = {"existingSecret": "s3", "endpoint": "http://127.0.0.1:8333", "allowHttp": True, "region": "us-east-1"}
ON_S3 = {
    "s3": S3,
    "store": {"url": "s3://bucket/store"},
    "data": {"roots": ["s3://bucket/parts"]},
    "job": {"enabled": True, "tables": ["s3://bucket/parts"], "output": "s3://bucket/model.json"},
}
ON_VOLUMES = {
    "data": {"existingClaim": "data"},
    "job": {"enabled": True, "tables": ["file:///data/parts"], "output": "/data/model.json"},
}
SCALING = {"autoscaling": {"enabled": True}}
OWN_LIMITS = {"ARCWRIGHT_THREADS": 4, "ARCWRIGHT_MEMORY_LIMIT": "1GiB"}
PLACED = {"nodeSelector": {"pool": "batch"}, "tolerations": [{"operator": "Exists"}], "env": OWN_LIMITS}
CONFIGURATIONS = {
    "default": {},
    "volumes": ON_VOLUMES,
    "s3": ON_S3,
    "s3-by-role": {"store": ON_S3["store"], "serviceAccount": {"annotations": {"example.com/role": "learner"}}},
    "own-secret-and-claim": {"credentials": {"existingSecret": "own"}, "store": {"existingClaim": "own"}},
    "scaling": {"worker": SCALING, "predictor": SCALING, "metrics": True},
    "placed": {"worker": PLACED, "store": {"storageClass": "fast"}, "image": {"pullSecrets": [{"name": "own"}]}},
    "a-release-whose-name-is-as-long-as-helm-lets-it-be-00": ON_VOLUMES,
}


class Cluster:
    """Commands in one namespace, which admits only restricted pods."""

    def __init__(self, inside, folder, image, namespace):
        self.inside, self.folder, self.image, self.namespace = inside, folder, image, namespace
        self.environment = os.environ | {"KUBECONFIG": str(folder / "kubeconfig"), "HOME": str(folder)}
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        self.kubectl("create", "namespace", namespace)
        self.kubectl("label", "namespace", namespace, *levels)

    def run(self, *command, **options):
        return run(*self.inside, *command, env=self.environment, **options)

    def kubectl(self, *arguments, **options):
        return self.run("kubectl", f"--namespace={self.namespace}", *arguments, **options)

    def helm(self, *arguments, values, **options):
        return self.run("helm", f"--namespace={self.namespace}", *arguments, "-f-", input=json.dumps(values), **options)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output=json"))

    def install(self, values, workers):
        """Small enough for two cores."""
        repository, tag = self.image.split(":")
        resources = {"resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}}}
        values = values | {"image": {"repository": repository, "tag": tag, "pullPolicy": "Never"}}
        for role in ("coordinator", "worker", "predictor", "job"):
            values[role] = values.get(role, {}) | resources
        values["worker"]["replicas"] = workers
        values["job"]["args"] = [f"--min-workers={workers}", f"--shards={workers}", "--json"]
        self.helm("upgrade", "--install", "arcwright", CHART, "--wait", "--wait-for-jobs", values=values)

    def arcwright(self, role, credentials, *arguments):
        address = self.get("service", f"arcwright-{role}")["spec"]["clusterIP"]
        return json.loads(
            self.run(PROGRAM, *arguments, f"--server={address}:7450", "--credentials", credentials, "--json")
        )

    def job_report(self, revision):
        lines = self.kubectl("logs", f"job/arcwright-learn-{revision}").splitlines()
        return json.loads(next(line for line in lines if line.startswith("{")))

    def add_volume(self, name, **spec):
        (path := self.folder / name).mkdir()
        here = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node"]}
        spec |= {"capacity": {"storage": "20Gi"}, "local": {"path": str(path)}}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}}
        self.create("PersistentVolume", name, spec)
        return path

    def create(self, kind, name, spec):
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        self.kubectl("create", "-f-", input=json.dumps(manifest))


@pytest.fixture(scope="module")
def node(image, tmp_path_factory):
    folder, pause = tmp_path_factory.mktemp("kubernetes"), image.replace(":latest", ":pause")
    # What holds a pod's namespaces open is any program that waits.
    shutil.copy("/bin/sleep", folder)
    recipe = f'FROM {image}\nCOPY sleep /bin/\nENTRYPOINT ["/bin/sleep", "infinity"]\n'
    run("docker", "build", f"--tag={pause}", "--file=-", folder, input=recipe)
    run("docker", "save", f"--output={folder}/image.tar", image, pause)
    run("docker", "rmi", pause)
    (folder / "pause-image").write_text(pause)
    with lab("kubernetes.sh", folder) as inside:
        yield inside, folder, image


@pytest.fixture
def cluster(node):
    cluster = Cluster(*node, f"test-{os.urandom(4).hex()}")
    yield cluster
    print(cluster.kubectl("get", "pods,events"))
    print(cluster.kubectl("logs", "--selector=app.kubernetes.io/name=arcwright", "--prefix", status=None))
    cluster.kubectl("delete", "deployments,jobs", "--all", "--cascade=foreground")


@pytest.fixture
def parts(tmp_path):
    (tmp_path / "parts").mkdir()
    run(PROGRAM, "learn", DELIVERIES, "-o", tmp_path / "source.json")
    for seed in range(3):
        part = tmp_path / f"parts/{seed}.parquet"
        run(PROGRAM, "sample", tmp_path / "source.json", "--rows=20000", f"--seed={seed}", "-o", part)
    return tmp_path / "parts"


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_the_api_server_accepts(cluster, name):
    manifests = cluster.helm("template", name, CHART, values=CONFIGURATIONS[name])
    strictly = ["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f-"]
    assert cluster.kubectl(*strictly, input=manifests).count("deployment.apps/") == 3
    escalating = manifests.replace("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true")
    cluster.kubectl(*strictly, input=escalating, status=1)


@pytest.mark.parametrize(
    "values",
    [
        {"job": {"enabled": True, "output": "s3://bucket/model.json"}},
        {"job": {"enabled": True, "tables": ["s3://bucket/parts"], "output": "model.json"}},
        {"store": {"url": "/tmp/store"}},
    ],
)
def test_values_that_would_lose_work_are_refused(values):
    run("helm", "template", CHART, "-f-", input=json.dumps(values), status=1)


def test_pods_learn_from_a_volume_scale_and_keep_their_models(cluster, parts, tmp_path):
    cluster.add_volume("store", accessModes=["ReadWriteOnce"])
    data = cluster.add_volume("data", accessModes=["ReadWriteMany"], storageClassName="data")
    claim = {"accessModes": ["ReadWriteMany"], "storageClassName": "data", "resources": {"requests": {"storage": 1}}}
    cluster.create("PersistentVolumeClaim", "data", claim)
    shutil.copytree(parts, data / "parts")
    os.chown(data, 65532, 65532)
    cluster.install(ON_VOLUMES, workers=3)
    assert (data / "model.json").read_text() == local_model(tmp_path, parts)
    learned = cluster.job_report(1)
    assert learned["workers"] == 3

    secret = cluster.get("secret", "arcwright-credentials")["data"]
    notes = cluster.run("helm", "get", "notes", f"--namespace={cluster.namespace}", "arcwright")
    commands = [line for line in notes.splitlines() if line.startswith("  ")]
    script = [f"cd {tmp_path}", f'arcwright() {{ {PROGRAM} "$@"; }}', "trap 'kill $!' EXIT", *commands]
    assert cluster.run("bash", "-ec", "\n".join(script)).count("10.73.0.") == 3
    client = tmp_path / "client"
    cluster.arcwright("coordinator", client, "models", "promote", learned["model_id"], "live")
    # The log's format is in every pod's arguments, so this replaces them all.
    cluster.install({"predictor": {"replicas": 2}, "logFormat": "text"}, workers=4)
    assert cluster.get("secret", "arcwright-credentials")["data"] == secret

    def limits():
        workers = cluster.arcwright("coordinator", client, "workers", "list")["workers"]
        return [(it["capacity"]["threads"], it["capacity"]["memory_limit_bytes"]) for it in workers]

    wait_for("four workers", lambda: limits() == [(1, 512 << 20)] * 4)
    expected = json.loads(run(PROGRAM, "query", data / "model.json", "--json"))["posteriors"]
    assert cluster.arcwright("predictor", client, "query", "model:live")["posteriors"] == expected
    assert not any(it["status"]["containerStatuses"][0]["restartCount"] for it in cluster.get("pods")["items"])


def test_pods_learn_from_s3_to_s3_with_the_users_own_credentials(cluster, parts, tmp_path):
    signed = ["curl", "-fsS", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", ":".join(KEYS.values())]
    signed += ["-H", "x-amz-content-sha256:UNSIGNED-PAYLOAD"]
    for part in parts.iterdir():
        cluster.run(*signed, "-T", part, f"{S3['endpoint']}/bucket/parts/{part.name}")
    run(PROGRAM, "credentials", tmp_path / "own")
    cluster.kubectl("create", "secret", "generic", "own", f"--from-file={tmp_path}/own")
    cluster.kubectl("create", "secret", "generic", "s3", *(f"--from-literal={key}={it}" for key, it in KEYS.items()))
    cluster.install(ON_S3 | {"credentials": {"existingSecret": "own"}}, workers=2)
    assert cluster.run(*signed, f"{S3['endpoint']}/bucket/model.json") == local_model(tmp_path, parts)
    (stored,) = cluster.arcwright("coordinator", tmp_path / "own", "models", "list")["models"]
    assert stored["id"] == cluster.job_report(1)["model_id"]
