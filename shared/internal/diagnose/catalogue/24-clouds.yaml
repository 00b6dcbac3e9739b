# Hetzner, DigitalOcean and Linode.

- name: hetzner-locked
  code: StorageUnavailable
  passing: true
  stages: [attach, detach]
  match:
    - server is locked
    - '(locked)'
    - already has a pending event
    - Linode busy
    - VM is locked
    - has pending action
  cause: the node's machine is locked by another action in the cloud, such as another volume's attach or detach, a backup, a snapshot or a migration
  remedy: Wait for that action. If none shows in the cloud's console, ask its support to unlock the machine.
  source: Hetzner Cloud, DigitalOcean, Linode
  sample: 'rpc error: code = Unavailable desc = failed to publish volume: cannot perform operation because server is locked (locked)'

- name: protected
  code: DeletionStuck
  stages: [delete]
  match:
    - '(protected)'
    - deletion protection
    - is protected
  cause: the disk is protected against deletion in the cloud
  remedy: If nobody needs its data, lift the protection there.
  source: Hetzner Cloud
  sample: 'rpc error: code = Internal desc = volume deletion is protected (protected)'

- name: linode-name
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - '[label] Must be unique'
    - label must be unique
  cause: a volume with the same label exists in the account, since Linode cuts labels to 32 characters
  remedy: Shorten the driver's volume label prefix, or rename the old volume.
  source: Linode
  sample: 'rpc error: code = Internal desc = create volume: [400] [label] Must be unique'
