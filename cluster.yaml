# An AWS cluster for Skerry: an on-demand head and autoscaling spot workers. See docs/clusters.md.
# Before `ray up cluster.yaml`, build the wheel and replace the three values marked CHANGE.
cluster_name: skerry
max_workers: 16
upscaling_speed: 4.0
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
  security_group:
    GroupName: skerry-cluster
    IpPermissions:  # without this, Ray opens SSH to the world
      - FromPort: 22
        ToPort: 22
        IpProtocol: tcp
        IpRanges:
          - CidrIp: 192.0.2.1/32  # CHANGE to your own address

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # the coordinator has it to itself
    node_config:
      InstanceType: m7i.xlarge
      IamInstanceProfile: {Name: skerry-head}  # CHANGE to a role that may start workers and write to your bucket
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
      IamInstanceProfile: {Name: skerry-worker}  # CHANGE to a role that may read what your fitness needs
      InstanceMarketOptions: {MarketType: spot}
      MetadataOptions: *metadata
      BlockDeviceMappings: *disk

file_mounts:
  ~/skerry/dist: ./dist
  ~/skerry/constraints.txt: ./constraints.txt

setup_commands:
  - python3 -m pip install --user uv
  - python3 -m uv venv --allow-existing --python 3.11.7 ~/skerry/venv
  - >-
    python3 -m uv pip install --python ~/skerry/venv --reinstall-package skerry -c ~/skerry/constraints.txt
    "ray[default]==2.61.0" boto3 ~/skerry/dist/*.whl
  - grep -q skerry/venv ~/.bashrc || echo 'export PATH=~/skerry/venv/bin:$PATH RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
