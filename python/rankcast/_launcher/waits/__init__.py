"""Follows the ways in which threads and processes wait for each other outside torch.distributed.

The real queues, pipes and sockets carry the data. What is recorded is which wait each send has ended, and what a
thread is in when the job stands still.
"""
