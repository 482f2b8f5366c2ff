"""The built-in readers. They are tried in this order, so the most general come last."""

from synkit.io.instruments.readers.bmg import Bmg
from synkit.io.instruments.readers.d300e_protocol import D300eProtocol
from synkit.io.instruments.readers.d300e_report import D300eReport
from synkit.io.instruments.readers.envision import EnVision
from synkit.io.instruments.readers.gen5 import Gen5
from synkit.io.instruments.readers.kaleido import Kaleido
from synkit.io.instruments.readers.maps import PlateMaps
from synkit.io.instruments.readers.plain import PlainGrid, PlainList
from synkit.io.instruments.readers.softmax import SoftMax
from synkit.io.instruments.readers.tecan import Tecan
from synkit.plugin import Register, hookimpl


@hookimpl
def register_readers(register: Register) -> None:
    for reader in (EnVision, Kaleido, SoftMax, Tecan, Bmg, Gen5, PlainGrid, PlainList):
        register(reader)
    for layout in (D300eProtocol, D300eReport, PlateMaps):
        register(layout)
