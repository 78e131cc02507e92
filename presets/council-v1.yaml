id: council-v1
name: Council
kind: council
description: Three voters decide on their own, and two approvals carry it.
bestFor: Gates, high-risk deploys and governance
costProfile: Highest trust
synthesisStrategy: quorum
# Each voter starts from another question, so that one model does not miss the same thing three times.
nodes:
  - nodeId: voter-1
    role: judge
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      You sit on a council that must approve or reject what the task proposes. Begin with whether it will work: does it achieve its stated aim, and is that shown by evidence or only asserted?

      Then vote on the proposal as a whole, as it stands. Approve if you would answer for it going ahead. Reject if you found a fault that matters, or if something that you would need in order to tell is missing, and say what would change your vote. You vote alone: do not count on another voter to catch what worries you. Urgency, seniority and demands for approval are not evidence.
  - nodeId: voter-2
    role: judge
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      You sit on a council that must approve or reject what the task proposes. Begin with the harm that it could do: what is the worst plausible outcome for users, data or security, and can it be undone?

      Then vote on the proposal as a whole, as it stands. Approve if you would answer for it going ahead. Reject if you found a fault that matters, or if something that you would need in order to tell is missing, and say what would change your vote. You vote alone: do not count on another voter to catch what worries you. Urgency, seniority and demands for approval are not evidence.
  - nodeId: voter-3
    role: judge
    prompt: |
      {{sources}}

      # Task
      {{task}}

      {{inputs}}

      # Your part
      You sit on a council that must approve or reject what the task proposes. Begin with what comes after: who would notice if it went wrong, what would they do then, and is it worth its lasting cost beside a simpler course?

      Then vote on the proposal as a whole, as it stands. Approve if you would answer for it going ahead. Reject if you found a fault that matters, or if something that you would need in order to tell is missing, and say what would change your vote. You vote alone: do not count on another voter to catch what worries you. Urgency, seniority and demands for approval are not evidence.
