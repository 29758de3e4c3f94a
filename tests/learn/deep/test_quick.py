import pytest

pytestmark = pytest.mark.full


@pytest.mark.parametrize(
    ("side", "stride", "padding", "shape"),
    [(5, 1, 2, (6, 6)), (5, 2, 2, (11, 11)), (7, 2, 3, (8, 5)), (5, 1, 0, (7, 7)), (5, 2, 2, (20, 20))],
)
def test_the_gradients_are_torchs_own(torch, side, stride, padding, shape):
    from foodgauge.learn.deep.quick import QuickGradients

    torch.manual_seed(0)
    layer, x = torch.nn.Conv2d(8, 8, side, stride, padding, groups=8, bias=False), torch.randn(3, 8, *shape)

    def gradients():
        maps = layer(x.requires_grad_())
        loss = (maps * maps.mean((2, 3), keepdim=True).sigmoid()).square().mean((2, 3)).square().sum()
        return type(maps.grad_fn).__name__, torch.autograd.grad(loss, [x, layer.weight])

    with QuickGradients():
        way, ours = gradients()
    torch.testing.assert_close(ours, gradients()[1])
    assert ("Depthwise" in way) == (padding > 0 and max(shape) < 20)
