# An AWS cluster for Skerry: an on-demand head and autoscaling spot workers. See docs/clusters.md.
# Before `ray up cluster.yaml`, deploy examples/clusters/aws-account.yaml, run `make wheel`, and fill in the line marked CHANGE.
cluster_name: skerry  # the head's role may end only the instances of a cluster of this name
max_workers: 16
upscaling_speed: 4.0
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2  # where aws-account.yaml was deployed
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the coordinator has it to itself
    node_config:
      InstanceType: m7i.xlarge
      IamInstanceProfile: {Name: skerry-head}
      # Every node type must name a group. Otherwise Ray makes one, and opens SSH to the world whatever rules it is given.
      SecurityGroupIds: &group [sg-CHANGE]  # CHANGE to the SecurityGroupId that aws-account.yaml puts out
      # Ubuntu 24.04 in any region. Ray's default image is 18.04, whose glibc is too old for the wheels.
      ImageId: &image resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
      MetadataOptions: &metadata {HttpTokens: required}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 128, VolumeType: gp3, Encrypted: true}
  worker:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 16}
    node_config:
      InstanceType: c7i.4xlarge
      IamInstanceProfile: {Name: skerry-worker}
      InstanceMarketOptions: {MarketType: spot}
      SecurityGroupIds: *group
      ImageId: *image
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk

file_mounts:
  ~/skerry/dist: ./dist
  ~/skerry/constraints.txt: ./constraints.txt

# Ray reads .bashrc before every command, and the last one here changes PATH there. Programs are therefore
# named by their paths, so that a second `ray up` runs the same ones as the first.
setup_commands:
  # A new machine's own updates may hold apt's locks for a while.
  - >-
    sudo timeout 600 sh -c
    'until apt-get update -q && DEBIAN_FRONTEND=noninteractive apt-get install -qy python3-venv; do sleep 5; done'
  # Ubuntu lets pip install only into an environment.
  - /usr/bin/python3 -m venv ~/skerry/uv && ~/skerry/uv/bin/pip install --quiet uv==0.14.0
  - ~/skerry/uv/bin/uv venv --allow-existing --python 3.11.7 ~/skerry/venv
  # A wheel with kernels must have been built on x86-64 Linux with this Python's minor version.
  # Of several wheels in dist/, the one built last is installed. Add the packages that your fitness imports here.
  - >-
    ~/skerry/uv/bin/uv pip install --python ~/skerry/venv --compile-bytecode --reinstall-package skerry -c ~/skerry/constraints.txt
    "$(ls -t ~/skerry/dist/skerry-*.whl | head -n 1)[cluster]"
  - grep -q skerry/venv ~/.bashrc || echo 'export PATH=~/skerry/venv/bin:$PATH RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ~/skerry/venv/bin/ray stop
  - >-
    ulimit -n 65536; ~/skerry/venv/bin/ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ~/skerry/venv/bin/ray stop
  - ulimit -n 65536; ~/skerry/venv/bin/ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
