from feedline._passes import Delivery

__all__ = ["Delivery"]
