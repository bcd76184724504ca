"""Which of how many processes this one is, as a launcher or a framework says."""

from feedline._ranks.environment import RankFinder
from feedline._ranks.groups import Rank, rank_in_group, share_the_host
from feedline._ranks.orders import check_among_ranks

__all__ = ["Rank", "RankFinder", "check_among_ranks", "rank_in_group", "share_the_host"]
