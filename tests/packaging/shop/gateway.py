class CardDeclined(Exception):
    pass


def charge(amount, key):
    print(f"gateway: charged {amount}")
    return f"charge of {amount}"


def refund(charge_id, key):
    print(f"gateway: refunded the {charge_id}")
