//! Medians, and the order in which contenders take turns.

/// The value below which `share` of them lie, between the two nearest if need be.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let position = (values.len() - 1) as f64 * share;
    let (below, above) = (values[position as usize], values[position.ceil() as usize]);
    below + (above - below) * position.fract()
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values.iter().copied(), 0.5)
}

pub fn maximum(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 1.0)
}

/// The median of each round's own ratio, from which a drift of the machine cancels out.
pub fn ratio(times: &[f64], base: &[f64]) -> f64 {
    quantile(times.iter().zip(base).map(|(time, base)| time / base), 0.5)
}

/// The contenders' indexes, flipped in every other round.
pub fn turns(round: usize, contenders: usize) -> impl Iterator<Item = usize> {
    (0..contenders).map(move |turn| {
        if round.is_multiple_of(2) {
            turn
        } else {
            contenders - 1 - turn
        }
    })
}

/// The times of each of `N` contenders, after one round to warm up.
pub fn alternate<const N: usize>(
    rounds: usize,
    mut time: impl FnMut(usize) -> anyhow::Result<f64>,
) -> anyhow::Result<[Vec<f64>; N]> {
    let mut times = [const { Vec::new() }; N];
    for round in 0..=rounds {
        for index in turns(round, N) {
            let time = time(index)?;
            times[index].extend((round > 0).then_some(time));
        }
    }
    Ok(times)
}
