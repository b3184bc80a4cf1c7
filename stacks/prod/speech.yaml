# A tenant with a budget of GPU minutes, whose lead manages its users.
accounts:
  speech:
    parent: research
    users: [speech-lead, speech-ci]
    coordinators: [speech-lead]
    fairshare: 60
    user_shares: {speech-ci: 3}
    grp_tres_mins: {gres/gpu: 6000000}
