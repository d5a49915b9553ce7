"""`money()`: an amount in minor units, as a person reads it."""

from decimal import Decimal

# The currencies of ISO 4217, by the digits of their minor unit. It includes those
# withdrawn lately, which old records still name.
_CODES = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    2: """
        AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD
        BTN BWP BYN BZD CAD CDF CHE CHF CHW CNY COP COU CRC CUC CUP CVE CZK DKK DOP DZD
        EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HRK HTG HUF IDR ILS
        INR IRR JMD KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL MAD MDL MGA MKD MMK MNT
        MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR
        PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP
        SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN UYU UZS VED VES WST XAD XCD XCG
        YER ZAR ZMW ZWG ZWL
    """,
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_DIGITS = {code: digits for digits, codes in _CODES.items() for code in codes.split()}
MOST_DIGITS = 18


def money(amount: float, currency: str, digits: int | None = None) -> str:
    code = currency.upper()
    digits = _DIGITS.get(code) if digits is None else digits
    if digits is None:
        raise ValueError("money() was given a currency that ISO 4217 lacks")
    if amount != int(amount) or not 0 <= digits <= MOST_DIGITS:
        raise ValueError(f"money() takes a whole amount, and 0 to {MOST_DIGITS} digits")
    return f"{Decimal(f'{int(amount)}e-{digits}'):f} {code}"
