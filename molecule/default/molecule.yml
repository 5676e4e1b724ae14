---
# The main job on a mixed lab: one virtual board of each kind. Run it with `make molecule`.
prerun: false
ansible:
  cfg:
    connection:
      pipelining: true
    ssh_connection:
      ssh_args: -o ControlMaster=auto -o ControlPersist=60s
  executor:
    args:
      ansible_playbook:
        - --extra-vars=@${MOLECULE_SCENARIO_DIRECTORY}/vars.yml
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
  destroy_sequence: [destroy]
