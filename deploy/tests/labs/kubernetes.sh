#!/usr/bin/env bash
# A one-node Kubernetes that runs pods, with DNS, services and S3. It loads image.tar, which must hold the image that
# the file pause-image names. Run it only through `lab`.
set -euo pipefail
(($$ == 1))
node=10.72.0.1
hostname node
mount -t tmpfs none /run
mount -t tmpfs none /var/log
# The kubelet keeps files at fixed places under /var/lib.
mkdir lib && mount --bind lib /var/lib
mount --make-rshared /
# It would also change these settings for the whole machine, so it is shown files that hold what it wants.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
ip link set lo up
ip link add outside up type veth peer name nowhere
ip link set nowhere up
ip address add $node/24 dev outside
ip route add default dev outside
echo 1 >/proc/sys/net/ipv4/ip_forward

start() { "$@" >"$1.log" 2>&1 & }

token=$(openssl rand -hex 16)
echo "$token,admin,1,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048
start etcd --data-dir=/run/etcd
start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=$node --cert-dir=/run/api \
  --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.74.0.0/24 \
  --service-account-issuer=https://node --service-account-key-file=accounts.key \
  --service-account-signing-key-file=accounts.key --kubelet-preferred-address-types=InternalIP
export KUBECONFIG=$PWD/kubeconfig KUBECACHEDIR=/run/cache
cat >kubeconfig <<YAML
current-context: lab
clusters: [{name: lab, cluster: {server: "https://$node:6443", certificate-authority: /run/api/apiserver.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
YAML

mkdir cni
cat >cni/lab.conflist <<JSON
{"cniVersion": "1.0.0", "name": "lab", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.73.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
cat >containerd.toml <<TOML
version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$(cat pause-image)"
restrict_oom_score_adj = true
containerd.snapshotter = "native"
cni = {bin_dir = "$CNI_PLUGINS", conf_dir = "$PWD/cni"}
TOML
start containerd --config containerd.toml
until ctr --namespace k8s.io images import --snapshotter native image.tar; do sleep 0.5; done

until kubectl get --raw /readyz; do sleep 0.5; done
start kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 \
  --service-account-private-key-file=accounts.key --root-ca-file=/run/api/apiserver.crt --flex-volume-plugin-dir=/run/flex
start kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0
cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDNS: [$node]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /run/flex
protectKernelDefaults: true
failSwapOn: false
failCgroupV1: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
YAML
start kubelet --config=kubelet.yaml --kubeconfig=kubeconfig --node-ip=$node
start kube-proxy --kubeconfig=kubeconfig --proxy-mode=nftables --conntrack-max-per-core=0 \
  --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
printf '. {\n bind %s\n kubernetes cluster.local {\n  kubeconfig %s lab\n }\n}\n' $node "$KUBECONFIG" >Corefile
start coredns

mkdir s3
echo '{"identities": [{"name": "test", "actions": ["Admin"],
  "credentials": [{"accessKey": "testkey", "secretKey": "testsecret"}]}]}' >s3.json
start weed server -dir=s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none \
  -master.volumeSizeLimitMB=64 -volume.max=50 -s3 -s3.config=s3.json -s3.port.iceberg=0
until curl -fsS --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 -u testkey:testsecret \
  -H x-amz-content-sha256:UNSIGNED-PAYLOAD -X PUT http://127.0.0.1:8333/bucket; do sleep 0.5; done
socat UNIX-LISTEN:/run/s3.sock,fork TCP:127.0.0.1:8333 &

until kubectl wait --for=condition=Ready node/node; do sleep 0.5; done
touch ready

# Every pod finds S3 on its own loopback.
declare -A relays
while sleep 0.2; do
  for pod in /run/netns/cni-*; do
    if [[ -e $pod ]] && ! kill -0 "${relays[$pod]:-none}" 2>/dev/null; then
      nsenter --net="$pod" socat TCP-LISTEN:8333,bind=127.0.0.1,fork UNIX:/run/s3.sock &
      relays[$pod]=$!
    fi
  done
done
