package com.example.tienda.producto;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import com.example.tienda.comun.NoEncontradoException;
import java.math.BigDecimal;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ProductoServiceTest {
  private final ProductoRepository repositorio = mock(ProductoRepository.class);
  private final ProductoService servicio = new ProductoService(repositorio);

  @Test
  void buscarDevuelveElProducto() {
    when(repositorio.findById(1L)).thenReturn(Optional.of(new Producto("Café", BigDecimal.TEN)));

    assertEquals("Café", servicio.buscar(1L).nombre());
  }

  @Test
  void buscarFallaSiNoExiste() {
    when(repositorio.findById(2L)).thenReturn(Optional.empty());

    assertThrows(NoEncontradoException.class, () -> servicio.buscar(2L));
  }
}
