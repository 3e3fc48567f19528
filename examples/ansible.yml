# Roll a change through the fabric in waves, and stop at the first sign of harm.
#
#   ansible-playbook ansible.yml --forks 200 -e change=CHG7 -e '{"statement": "upgrade spines,leaves to 5.14.0"}'
#
# snapval runs on the control node. Its inventory, database and reports are in the folder `work`, which is where you
# started ansible-playbook unless you set it. Run the playbook again to resume.
# `--forks` is how many devices of a wave Ansible upgrades at once.
# If the inventory lists probes, `upgrade` is watched, so it should return only when the device is back.
- name: Take the baseline
  hosts: localhost
  gather_facts: false
  vars: &defaults
    work: "{{ lookup('ansible.builtin.env', 'PWD') }}"
    min_capacity: 50
    at_most: 10%
    wait: 15m
    settle: 10s
  module_defaults: &in_the_work_folder
    ansible.builtin.command:
      chdir: "{{ work }}"
  tasks:
    - name: Store the baseline, or keep the one that is there
      ansible.builtin.command:
        argv: [snapval, pre, "{{ change }}", --resume, --expect, "{{ statement }}", --json, "-"]
      register: baseline
      changed_when: false

    - name: Ask which waves are still to do
      ansible.builtin.command:
        argv: [snapval, order, "{{ change }}", --waves, --min-capacity, "{{ min_capacity }}", --at-most, "{{ at_most }}"]
      register: to_do
      changed_when: false

    - name: Queue their devices in that order
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: still_to_do
      loop: "{{ to_do.stdout_lines | map('split', ',') | flatten }}"
      changed_when: false

- name: Upgrade one wave
  hosts: still_to_do
  # The size of each wave, so that Ansible's batches are the waves.
  serial: "{{ hostvars.localhost.to_do.stdout_lines | map('split', ',') | map('length') | list }}"
  any_errors_fatal: true
  gather_facts: false
  vars:
    <<: *defaults
    wave: "{{ ansible_play_batch | join(',') }}"
    watched: "{{ (hostvars.localhost.baseline.stdout | from_json).probes | length > 0 }}"
  module_defaults: *in_the_work_folder
  tasks:
    - name: See that it is safe to take out
      ansible.builtin.command:
        argv: [snapval, ready, "{{ wave }}", --min-capacity, "{{ min_capacity }}"]
      delegate_to: localhost
      run_once: true
      changed_when: false

    - name: Upgrade each device  # Your own tasks go here.
      ansible.builtin.command:
        argv: [upgrade, "{{ inventory_hostname }}"]
      when: not watched
      delegate_to: localhost
      changed_when: true

    - name: Or upgrade them all under one watch
      ansible.builtin.command:
        argv: [snapval, watch, "{{ change }}", --, xargs, -n, "1", -P, "{{ ansible_play_batch | length }}", upgrade]
        stdin: "{{ ansible_play_batch | join(' ') }}"
      when: watched
      delegate_to: localhost
      run_once: true
      changed_when: true

    - name: Wait for the fabric and judge the step
      ansible.builtin.command:
        argv: [snapval, post, "{{ change }}", --done, "{{ wave }}",
               --wait, "{{ wait }}", --settle, "{{ settle }}", --junit, "{{ ansible_play_batch[0] }}.xml"]
      delegate_to: localhost
      run_once: true
      changed_when: false

- name: Judge the whole change
  hosts: localhost
  gather_facts: false
  vars: *defaults
  module_defaults: *in_the_work_folder
  tasks:
    - name: Hold the fabric against the whole plan
      ansible.builtin.command:
        argv: [snapval, post, "{{ change }}"]
      changed_when: false
