# The first arm is the baseline. An arm takes any field of a launch.
- { name: solo, topologyId: solo-v1 }
- { name: revise, topologyId: revise }
- { name: vote, topologyId: vote }
