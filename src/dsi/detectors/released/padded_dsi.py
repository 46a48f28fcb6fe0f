"""`dsi` with an LSTM that reads an episode's padding, and a ReLU in the head of its 3DCNN."""

from torch import Tensor, nn

from dsi.detectors.batches import Batch
from dsi.detectors.data import DataSummary
from dsi.detectors.methods.dsi import CnnLstm, Dsi
from dsi.detectors.networks.lstm import Lstm
from dsi.detectors.settings import DsiSettings


class PaddedSettings(DsiSettings):
    reads_padding: bool = True


class _PaddedLstm(nn.Module):
    def __init__(self, network: CnnLstm) -> None:
        super().__init__()
        self.encoder, self.head = network.encoder, network.head
        self.lstm = Lstm(self.encoder.features, network.lstm.ahead.hidden_size, bidirectional=True)

    def forward(self, batch: Batch, mask: Tensor | None = None) -> Tensor:
        features = self.encoder(batch.observations, None if mask is None else mask[batch.present])
        black = self.encoder(batch.observations[:1], features.new_zeros(1))
        outputs: Tensor = self.head(self.lstm(batch.spread_out(features, black))[0])
        return outputs


class PaddedDsi(Dsi):
    settings_type = PaddedSettings

    def __init__(self, settings: DsiSettings, data: DataSummary, seed: int) -> None:
        super().__init__(settings, data, seed)
        for name, network in (("predictor", self.predictor), ("masker", self.masker)):
            if isinstance(network, CnnLstm):
                setattr(self, name, _PaddedLstm(network))
            else:
                network.head.insert(1, nn.ReLU())
