# A .gitlab-ci.yml for a repository that holds inventory.yaml and rolling.sh. Retry the job to resume.
#
# The runner needs snapval, your `upgrade` command and a way to the devices. Give it a key file, or SNAPVAL_PASSWORD
# as a masked variable.
variables:
  CHANGE: {value: "", description: "The change's name, such as CHG7"}
  STATEMENT: {value: "", description: "The plan, such as: upgrade spines,leaves to 5.14.0"}
  MIN_CAPACITY: {value: "50", description: "The percentage of its uplinks that a wave leaves to every switch"}
  AT_MOST: {value: "10%", description: "The most leaves or servers in a wave: a number or a percentage"}

roll:
  when: manual
  # One roll at a time in a fabric.
  resource_group: fabric
  timeout: 12h
  # Always the same runner, with the database outside the build folder, so that it outlives a job that is killed.
  tags: [fabric]
  variables:
    SNAPVAL_DB: /var/lib/snapval/snapval.db
    SNAPVAL_USER: $GITLAB_USER_LOGIN
  script:
    - ./rolling.sh "$CHANGE" "$STATEMENT"
  after_script:
    # `report` exits with the verdict, which the job has already given.
    - snapval report "$CHANGE" --html report.html || true
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: "*.xml"
