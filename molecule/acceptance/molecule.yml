---
# The main job on your own boards. Run it with `make acceptance INVENTORY=FILE`; see docs/testing.md.
prerun: false
ansible:
  cfg:
    defaults:
      host_key_checking: true
    connection:
      pipelining: true
    ssh_connection:
      ssh_args: -o ControlMaster=auto -o ControlPersist=60s
  executor:
    args:
      ansible_playbook:
        - --inventory=${NSIGHT_INVENTORY}
        - --extra-vars=@${MOLECULE_SCENARIO_DIRECTORY}/vars.yml
scenario:
  test_sequence: [check, converge, idempotence, verify, side_effect, cleanup]
  destroy_sequence: [cleanup]
